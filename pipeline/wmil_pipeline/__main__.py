from wmil_pipeline.cli import main

main()
