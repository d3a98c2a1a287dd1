# `make` builds for this machine. For another, name its tools and flags:
#   make CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar CFLAGS="-O3 -mcpu=cortex-a53"
NATIVE := $(shell $(CC) -march=native -E -x c /dev/null >/dev/null 2>&1 && echo -march=native)
CFLAGS ?= -O3 $(NATIVE)
# The last three let loops over floats become vector instructions.
FLAGS := -std=c99 -Wall -Wextra -Iinclude -ffp-contract=fast -fno-math-errno -fno-trapping-math

HEADERS := $(wildcard include/*.h src/*.h tools/*.h)
OBJECTS := $(patsubst src/%.c,build/%.o,$(wildcard src/*.c))

all: earmark-detect $(if $(wildcard tools/learn.c),earmark-enroll)

earmark-detect: tools/detect.c build/libearmark.a
	$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $^ -lm -o $@

earmark-enroll: tools/learn.c build/libearmark.a
	$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $^ -lm -o $@

build/libearmark.a: $(OBJECTS)
	$(AR) rcs $@ $^

build/%.o: src/%.c $(HEADERS)
	@mkdir -p build
	$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

clean:
	rm -rf build earmark-detect earmark-enroll

.PHONY: all clean
