from ablatio.cli import main

main()
