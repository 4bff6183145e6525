from genremilter.cli.main import main

main()
