"""What binutils says of a program, and the files that a distribution would make of it."""

import re
import struct
import subprocess

SHT_DYNSYM = 11


def build_id(program):
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    return re.search(r"Build ID: (\w+)", notes)[1]


def split_debug(program, stripped, debug_dir):
    """Writes a stripped copy, and the debug file under its build id. Returns the copy."""
    identity = build_id(program)
    debug = debug_dir / ".build-id" / identity[:2] / f"{identity[2:]}.debug"
    debug.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["strip", program, "-o", stripped], check=True)
    return stripped


def misreport(path, values):
    """Makes exported integers seem to have other values to whoever reads the file's sections. The
    loader does not read those, so the program runs as before."""
    content = bytearray(path.read_bytes())
    (sections,), (count,) = (
        struct.unpack_from("<Q", content, 40),
        struct.unpack_from("<H", content, 60),
    )
    headers = [struct.unpack_from("<2I4Q2I2Q", content, sections + 64 * i) for i in range(count)]
    index = next(i for i, header in enumerate(headers) if header[1] == SHT_DYNSYM)
    _, _, _, address, offset, size, link, *_ = headers[index]
    symbols = content[offset : offset + size]
    for at in range(0, size, 24):
        start = headers[link][4] + struct.unpack_from("<I", symbols, at)[0]
        if (value := values.get(content[start : content.index(0, start)].decode())) is not None:
            holder = content.index(struct.pack("<I", value), offset, offset + size)
            struct.pack_into("<Q", symbols, at + 8, address + holder - offset)
    content += bytes(-len(content) % 8)
    struct.pack_into("<Q", content, sections + 64 * index + 24, len(content))
    path.write_bytes(content + symbols)
