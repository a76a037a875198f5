from argparse import Namespace
from pathlib import Path

from playfield.cli.output import Result, command
from playfield.cli.parsing import Parser


def parser() -> Parser:
    parser = Parser("import-roms", "Copy console ROMs that you own to where Playfield finds them.")
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="Zip files in it are read too.")
    return parser


def run(arguments: Namespace) -> Result:
    from playfield.games.retro.catalogue import PREFIX, rom_folder
    from playfield.games.retro.importing import import_roms

    names = [PREFIX + game for game in import_roms(arguments.folder)]
    text = "\n".join([f"Imported into {rom_folder()}:", *names])
    return Result({"names": names, "folder": str(rom_folder())}, text, command("train", names[0]))
