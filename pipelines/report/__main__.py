from pipelines.report.command import main

main()
