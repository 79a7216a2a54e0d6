from gazecast.cli.app import main

main()
