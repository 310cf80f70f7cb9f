from pipelines.export.command import main

main()
