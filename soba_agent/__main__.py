from soba_agent.cli import main

main()
