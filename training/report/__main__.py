from training.report.command import main

main()
