from bowlab.cli import main

main()
