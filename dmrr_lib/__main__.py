from dmrr_lib.cli import main

raise SystemExit(main())
