"""Words the next step after a search that has no answer."""

from reproof.search.problems import NextStep

_WORDS = {
    NextStep.MATCH_THE_REPORTERS_SETTING: "it may need --python, --with or --repeat",
    NextStep.DECLARE_A_LEAK: "if the bug is a leak, add --grows MB",
    NextStep.DECLARE_A_HANG: "if the bug is a hang, add --hang SECONDS",
    NextStep.NAME_A_BAD_POINT: "add --bad",
    NextStep.REPEAT_MORE: "use --repeat",
}


def with_advice(problem: str, advice: NextStep | None) -> str:
    return f"{problem}; {_WORDS[advice]}" if advice else problem
