from reproof.presentation.cli import main

raise SystemExit(main())
