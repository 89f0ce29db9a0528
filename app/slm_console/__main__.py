from slm_console.cli.entry import main

main()
