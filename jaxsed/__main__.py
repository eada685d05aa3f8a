from jaxsed.cli import main

main()
