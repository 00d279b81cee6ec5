from reproof.cli.main import main

raise SystemExit(main())
