from gitaudit.cli.main import main

main()
