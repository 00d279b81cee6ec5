"""The `reproof` command."""


def main() -> int:
    try:
        from reproof.cli.main import main as run_command

        return run_command()
    except KeyboardInterrupt:  # while the imports are still going on
        import sys

        print("reproof: interrupted", file=sys.stderr)
        return 130


if __name__ == "__main__":
    raise SystemExit(main())
