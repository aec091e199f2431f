from faultfarm.cli import main

main()
