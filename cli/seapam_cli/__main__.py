from seapam_cli.app import main

main()
