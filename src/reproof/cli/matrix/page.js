"use strict";
// Whatever a repro said reaches the page through textContent alone.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const dialog = byId("cell");

function filter() {
  const wanted = byId("package").value;
  const verdict = byId("filters").elements.verdict.value;
  for (const section of document.querySelectorAll("section")) {
    for (const line of section.querySelectorAll("tbody")) {
      for (const square of line.querySelectorAll("button")) {
        square.disabled = Boolean(verdict) && !square.classList.contains(verdict);
      }
      line.hidden = Boolean(verdict) && !line.querySelector("button:enabled");
    }
    section.hidden = (wanted && wanted !== section.dataset.package) || !section.querySelector("tbody:not([hidden])");
  }
  byId("nothing").hidden = Boolean(document.querySelector("section:not([hidden])"));
  scrollToNews();
}

// A long history opens at its newest bad release, or else at the newest cell that fits the filter.
function scrollToNews() {
  const places = [...document.querySelectorAll("section:not([hidden]) .scroller")].map((scroller) => {
    const shown = scroller.querySelector("tbody:not([hidden]) .reproduced:enabled") ? ".reproduced" : "button";
    const squares = [...scroller.querySelectorAll(`tbody:not([hidden]) ${shown}:enabled`)];
    const right = squares.reduce((most, square) => Math.max(most, square.getBoundingClientRect().right), 0);
    return [scroller, scroller.scrollLeft + right - scroller.getBoundingClientRect().right + 80];
  });
  for (const [scroller, left] of places) scroller.scrollLeft = left;
}

function show(id, text) {
  byId(id).textContent = text;
  byId(id).parentElement.hidden = !text;
}

function openCell(square) {
  const row = data.repros[square.closest("tbody").dataset.row];
  const cell = row.cells[square.dataset.cell];
  const environment = cell.environment;
  const [, state] = square.classList;
  byId("title").textContent = `${row.repro} with ${row.package} ${square.dataset.name}`;
  byId("mark").className = `square ${state}`;
  byId("mark").textContent = square.textContent;
  byId("verdict").textContent = square.title.slice(square.dataset.name.length + 2) + (cell.yanked ? ", yanked" : "");
  byId("reason").textContent = cell.reason + (cell.repeats > 1 ? ` (${cell.matches} of ${cell.repeats} runs matched)` : "");
  show("notes", [...cell.notes, ...(environment?.simulated ?? []).map((what) => `simulated: ${what}`)].join("\n"));
  show("traceback", cell.traceback);
  show("machine", environment && `Python ${environment.python} on ${environment.platform} (${environment.device}), with ${data.deps[row.deps]}`);
  byId("packages").textContent = Object.entries(environment?.packages ?? {}).map((pair) => pair.join("==")).sort().join("  ");
  show("command", cell.command);
  byId("copy").textContent = "Copy";
  dialog.showModal();
}

byId("filters").addEventListener("change", filter);
document.querySelector("main").addEventListener("click", (event) => {
  if (event.target.matches("button")) openCell(event.target);
});
dialog.addEventListener("mousedown", (event) => {
  const box = dialog.getBoundingClientRect();
  if (event.x < box.left || event.x > box.right || event.y < box.top || event.y > box.bottom) dialog.close();
});
byId("copy").addEventListener("click", async () => {
  getSelection().selectAllChildren(byId("command"));
  try {
    await navigator.clipboard.writeText(byId("command").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    byId("copy").textContent = "Selected"; // the browser allows no more here
  }
});
filter();
