from curation_app.cli import main

main()
