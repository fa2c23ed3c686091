from gazedash.cli import main

main(prog_name="gazedash")
