"use strict";
// Whatever a repro said reaches the page through textContent alone.
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);
const dialog = byId("cell");
const verdicts = byId("filters").elements.verdict;
const stateOf = (square) => square.classList[1];
let opened = null; // the square whose cell is open

// The address holds the filters and the open cell: #package=numpy&verdict=absent&repro=my_bug&release=2.0.1

function addressOf(place = {}) {
  const pairs = Object.entries({ package: byId("package").value, verdict: verdicts.value, ...place });
  const query = new URLSearchParams(pairs.filter(([, value]) => value)).toString();
  return location.href.split("#")[0] + (query && `#${query}`);
}

function follow() {
  const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const before = addressOf();
  const packageIndex = [...byId("package").options].findIndex((option) => option.value === asked.package);
  byId("package").selectedIndex = Math.max(0, packageIndex);
  const verdictButton = [...verdicts].find((button) => button.value === asked.verdict) ?? verdicts[0];
  verdictButton.checked = true;
  if (addressOf() !== before) filter();

  const number = data.repros.findIndex((row) => row.repro === asked.repro);
  const line = document.querySelector(`[data-row="${number}"]`);
  const place = line ? data.repros[number].cells.findIndex((cell) => cell.version === asked.release) : -1;
  const square = place < 0 ? null : all("button", line).find((button) => button.dataset.cell >= place);
  byId("missing").hidden = !asked.repro || Boolean(asked.release ? square : line);
  byId("missing").textContent = `This run has no ${asked.repro}${asked.release ? ` with ${asked.release}` : ""}.`;
  if (!square) {
    opened = null;
    dialog.close();
    if (line && !asked.release) line.focus();
    return;
  }
  openCell(square);
}

function go(address, isOverGrid) {
  history.pushState({ isOverGrid }, "", address);
  follow();
}

// Filters

function filter() {
  const wanted = byId("package").value;
  const counts = {};
  for (const section of all("section")) {
    const isWanted = !wanted || wanted === section.dataset.package;
    for (const line of all("tbody", section)) {
      for (const square of all("button", line)) {
        square.disabled = Boolean(verdicts.value) && stateOf(square) !== verdicts.value;
        if (isWanted) counts[stateOf(square)] = (counts[stateOf(square)] ?? 0) + Number(square.dataset.count);
      }
      line.hidden = Boolean(verdicts.value) && !line.querySelector("button:enabled");
    }
    section.hidden = !isWanted || !section.querySelector("tbody:not([hidden])");
  }
  for (const count of all("[data-counts]")) count.textContent = counts[count.dataset.counts] ?? 0;
  byId("nothing").hidden = Boolean(document.querySelector("section:not([hidden])"));
  scrollToNews();
  lowerHeadings();
}

// A long history opens at its newest marked or bad release, or else at the newest cell that fits the filter.
function mostTellingSquare(scroller) {
  for (const selector of [":is(.regression, .changed, .not-compared)", ".reproduced", "button"]) {
    const squares = all(`${selector}:enabled`, scroller);
    if (squares.length) return squares.reduce((one, other) => (columnOf(other) > columnOf(one) ? other : one));
  }
  return null;
}

// It measures every grid before it moves any, so that the browser lays the page out once.
function scrollToNews() {
  const moves = [];
  for (const scroller of all("section:not([hidden]) .scroller")) {
    const square = mostTellingSquare(scroller);
    if (!square) continue;
    const overhang = square.getBoundingClientRect().right - scroller.getBoundingClientRect().right;
    moves.push({ scroller, square, left: scroller.scrollLeft + overhang + 80 });
  }
  for (const { scroller, square, left } of moves) {
    scroller.scrollLeft = left;
    makeTabStop(square);
  }
}

// The grid

const columnOf = (square) => square.parentElement.cellIndex;

function lowerHeadings() {
  const drops = all("section:not([hidden]) table").map((table) => {
    const box = table.getBoundingClientRect();
    return [table.tHead, Math.max(0, Math.min(-box.top, box.height - table.tHead.offsetHeight))];
  });
  for (const [head, drop] of drops) head.style.setProperty("--lowered", `${drop}px`);
}

// Tab stops once in each grid, and the arrows do the rest.
function makeTabStop(square) {
  for (const other of all("button[tabindex='0']", square.closest("table"))) other.tabIndex = -1;
  square.tabIndex = 0;
}

function neighbour(square, key) {
  const line = square.closest("tbody");
  const beside = all("button:enabled", line);
  const lines = all("section:not([hidden]) tbody:has(button:enabled)");
  const distance = (other) => Math.abs(columnOf(other) - columnOf(square));
  const nearestIn = (other) => other && all("button:enabled", other).sort((a, b) => distance(a) - distance(b))[0];
  const moves = {
    ArrowLeft: () => beside[beside.indexOf(square) - 1],
    ArrowRight: () => beside[beside.indexOf(square) + 1],
    ArrowUp: () => nearestIn(lines[lines.indexOf(line) - 1]),
    ArrowDown: () => nearestIn(lines[lines.indexOf(line) + 1]),
    Home: () => beside[0],
    End: () => beside.at(-1),
  };
  return moves[key] && (moves[key]() ?? square);
}

function moveTo(square) {
  square.focus({ preventScroll: true });
  square.scrollIntoView({ block: "nearest", inline: "nearest" });
}

// One cell

function show(id, text) {
  byId(id).textContent = text;
  byId(id).parentElement.hidden = !text;
}

function openCell(square) {
  const row = data.repros[square.closest("tbody").dataset.row];
  const cell = row.cells[square.dataset.cell];
  const environment = cell.environment;
  byId("title").textContent = `${row.repro} with ${row.package} ${square.dataset.name}`;
  byId("mark").className = `square ${stateOf(square)}`;
  byId("mark").textContent = square.textContent;
  byId("verdict").textContent = square.dataset.said + (cell.yanked && !square.dataset.command ? ", yanked" : "");
  byId("meaning").textContent = `(${byId(`means-${stateOf(square)}`).textContent})`;
  show("failure", cell.failure);
  byId("reason").textContent = cell.reason + (cell.repeats > 1 ? ` (${cell.matches} of ${cell.repeats} runs matched)` : "");
  show("figure", cell.failure?.includes(cell.figure) ? "" : cell.figure);
  show("command", square.dataset.command ?? cell.command);
  show("notes", [...cell.notes, ...(environment?.simulated ?? []).map((what) => `simulated: ${what}`)].join("\n"));
  show("traceback", cell.traceback === `The process ${cell.failure}` ? "" : cell.traceback);
  show("machine", environment && `Python ${environment.python} on ${environment.platform} (${environment.device}), with ${data.deps[environment.deps]}`);
  byId("packages").textContent = Object.entries(environment?.packages ?? {}).map((pair) => pair.join("==")).sort().join("  ");
  byId("copy").textContent = "Copy";
  opened = square;
  if (!dialog.open) {
    moveTo(square); // closing gives the focus back to it
    dialog.showModal();
  }
  byId("sheet").scrollTop = 0;
}

// Events

addEventListener("popstate", follow);
addEventListener("scroll", lowerHeadings, { passive: true });
addEventListener("resize", lowerHeadings);
byId("filters").addEventListener("change", () => {
  history.replaceState(null, "", addressOf());
  filter();
});
byId("changes")?.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.href, false); // with no filter, so that closing the cell shows it in its row
});

const main = document.querySelector("main");
main.addEventListener("focusin", ({ target }) => target.matches("button") && makeTabStop(target));
main.addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  const row = data.repros[target.closest("tbody").dataset.row];
  go(addressOf({ repro: row.repro, release: row.cells[target.dataset.cell].version }), true);
});
main.addEventListener("keydown", (event) => {
  const isPlain = event.target.matches("button") && !event.altKey && !event.ctrlKey && !event.metaKey;
  const next = isPlain && neighbour(event.target, event.key);
  if (!next) return;
  event.preventDefault();
  moveTo(next);
});

// If the first half of a double click opened or closed a cell, the second would land on something else.
let wasOpen = false;
for (const type of ["mousedown", "click"]) {
  addEventListener(type, (event) => {
    if (type === "mousedown" && event.detail < 2) wasOpen = dialog.open;
    if (event.detail < 2 || wasOpen === dialog.open) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });
}
dialog.addEventListener("mousedown", (event) => {
  if (event.target !== dialog) return; // its content fills it, so this is the backdrop
  event.preventDefault();
  dialog.close();
});
dialog.addEventListener("close", () => {
  if (!opened || dialog.open) return;
  if (history.state?.isOverGrid) {
    history.back();
    return;
  }
  // The reader came by a link, so the entry before this one may be another page.
  history.replaceState(null, "", addressOf());
  follow();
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
follow();
