"""`python THIS_FOLDER JOB` runs one repro. With `-m`, a json.py in the user's folder would replace the guest's own."""

from reproof.guest.runner.main import main

if __name__ == "__main__":
    main()
