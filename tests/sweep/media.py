"""Writes a film, a picture and a sound for the codecs: waves with some noise."""

import math
import random
import struct
import wave
from pathlib import Path

WIDTH, HEIGHT, FRAMES = 640, 360, 30
RATE, SECONDS = 44100, 120

chance = random.Random(1)
pixels = bytes(
    int(120 + 60 * math.sin(x / 23 + y * y / 9000) + 40 * math.sin(x * y / 3000))
    + chance.randrange(8)
    for y in range(2 * HEIGHT)
    for x in range(WIDTH)
)

with open("moving.y4m", "wb") as film:
    film.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F30:1 Ip A1:1 C420jpeg\n".encode())
    for frame in range(FRAMES):
        film.write(b"FRAME\n" + pixels[frame * (2 * WIDTH + 3) :][: WIDTH * HEIGHT * 3 // 2])

Path("still.ppm").write_bytes(f"P6\n{3 * WIDTH} {8 * HEIGHT}\n255\n".encode() + pixels * 36)

tone = (int(9000 * math.sin(i * i / 4e5)) + chance.randrange(500) for i in range(2 * RATE))
with wave.open("sound.wav", "wb") as sound:
    sound.setparams((2, 2, RATE, 0, "NONE", ""))
    sound.writeframes(struct.pack(f"<{2 * RATE}h", *tone) * SECONDS)
