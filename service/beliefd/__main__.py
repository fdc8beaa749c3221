from beliefd.cli.main import main

main()
