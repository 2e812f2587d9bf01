# The front door: each goal installs what is missing, builds with CMake and runs.
# `make help` lists the goals and docs/building.md the variables.

BUILD ?= build
PEERS ?= $(BUILD)/peers
MODELS ?= models
REPOSITORY ?= HuggingFaceTB/SmolLM2-135M-Instruct
RECIPES ?= Q4_K_M Q8_0
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

PACKAGES := g++ cmake ninja-build git binutils pkgconf libxsimd-dev libbenchmark-dev libgtest-dev \
  libgmock-dev nlohmann-json3-dev libcli11-dev libfmt-dev libboost-dev libboost-context-dev

# Lets ccache, if it is installed, reuse objects across clones.
export CCACHE_BASEDIR ?= $(CURDIR)
export CCACHE_NOHASHDIR ?= 1

# A variable's text as one shell word, so that a regex keeps its $, | and quotes.
quoted = '$(subst ','\'',$(value $(1)))'
unexport FILTER BASE NEW MODEL
rows = $(if $(value FILTER),--benchmark_filter=$(call quoted,FILTER))

# $(call configure,<folder>,<CMake arguments>). A folder keeps the generator it was made with.
configure = cmake -S . -B $(1) --log-level=NOTICE \
  $$(test -f $(1)/CMakeCache.txt || { \
    command -v ninja >/dev/null && echo -GNinja; \
    command -v ccache >/dev/null && echo -DCMAKE_CXX_COMPILER_LAUNCHER=ccache; }) \
  $(if $(QKERN_GPU),-DQKERN_GPU=$(QKERN_GPU)) \
  $(if $(PREFIX),-DCMAKE_INSTALL_PREFIX="$(abspath $(PREFIX))") $(2) $(CMAKE_ARGS)
compile = cmake --build $(1) --parallel $(JOBS) $(if $(2),--target $(2))

.PHONY: build test bench models compare versus ggml-backend gpu-check compilers install packages configure clean help
.NOTPARALLEL:
.SILENT:

build: configure  ## compile everything and run nothing; the programs land in build/bin
	$(call compile,$(BUILD))

test: build  ## run the tests; FILTER=regex picks some
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error \
	  $(if $(value FILTER),--tests-regex $(call quoted,FILTER)) $(ARGS)
	awk '/^[0-9]+\/[0-9]+ Test: / { test = $$3 } test == "kernels" && /^tier /' \
	  $(BUILD)/Testing/Temporary/LastTest.log

bench: configure  ## run the core benchmarks and save them under results/; FILTER=regex or MODEL=file.gguf picks others
	$(call compile,$(BUILD),qkern-bench)
	$(BUILD)/bin/qkern-bench --results-dir=results $(rows) \
	  $(if $(value MODEL),--model=$(call quoted,MODEL)) $(ARGS)

models:  ## download a small language model and write it as GGUF files in models/; RECIPES=all
	examples/models/make-models "$(MODELS)" "$(REPOSITORY)" $(RECIPES)

compare: configure  ## measure the working tree, or NEW=revision, against BASE=revision; FILTER and MODEL as for bench
	$(if $(value BASE),,$(error make compare needs BASE=<revision>, such as BASE=HEAD~1))
	$(call compile,$(BUILD),qkern-compare)
	$(BUILD)/bin/qkern-compare --commits $(call quoted,BASE) $(if $(value NEW),$(call quoted,NEW)) \
	  $(if $(value FILTER),--filter $(call quoted,FILTER)) \
	  $(if $(value MODEL),--bench-arg=--model=$(call quoted,MODEL)) $(ARGS)

# In a folder of its own, so that the other goals never load the peers.
versus: packages  ## install oneDNN, ONNX Runtime and XNNPACK, and measure qkern against them
	third_party/peers.sh $(PEERS)
	$(call configure,$(BUILD)/versus,-DQKERN_BUILD_TESTS=OFF \
	  -DQKERN_PEERS_PREFIX="$(abspath $(PEERS))" $(if $(GGML),-Dggml_ROOT="$(abspath $(GGML))") \
	  $(if $(IK),-DQKERN_IK_PREFIX="$(abspath $(IK))") \
	  $(if $(XNNPACK),-DQKERN_XNNPACK_PREFIX="$(abspath $(XNNPACK))"))
	$(call compile,$(BUILD)/versus,qkern-bench qkern-versus-report)
	GLIBC_TUNABLES=$${GLIBC_TUNABLES-glibc.malloc.hugetlb=1} \
	  $(BUILD)/versus/bin/qkern-bench --versus --results-dir=results/versus $(rows) $(ARGS)

ggml-backend:  ## build the llama.cpp back end, build/ggml/libggml-qkern.so; GGML_SOURCE=llama.cpp/ggml
	$(if $(value GGML_SOURCE),,$(error make ggml-backend needs GGML_SOURCE=<llama.cpp's folder ggml>))
	$(MAKE) packages PACKAGES='g++ cmake ninja-build git libxsimd-dev'
	$(call configure,$(BUILD)/ggml,-DQKERN_GGML_SOURCE="$$(realpath -m -- "$(GGML_SOURCE)")" \
	  -DQKERN_GPU=off -DQKERN_BUILD_BENCHES=OFF -DQKERN_BUILD_TESTS=OFF)
	$(call compile,$(BUILD)/ggml,ggml-qkern)

gpu-check:  ## write build/gpu-check, a folder that checks and times a GPU, and run it; QKERN_GPU=cuda, hip or emulator
	$(if $(filter cuda hip emulator,$(QKERN_GPU)),,$(error make gpu-check needs QKERN_GPU=cuda, hip or emulator))
	$(MAKE) configure
	$(call compile,$(BUILD),qkern_gpu_check)
	$(BUILD)/gpu-check/run

compilers: configure  ## measure the kernels as each installed compiler builds them
	$(call compile,$(BUILD),qkern-bench)
	$(BUILD)/bin/qkern-bench --compilers $(rows) $(ARGS)

install: build  ## install the headers, the CMake package and the programs; PREFIX=folder
	cmake --install $(BUILD)

clean:  ## remove the build folder
	if test -f $(BUILD)/CMakeCache.txt || test -d $(BUILD)/versus || test -d $(BUILD)/ggml; \
	  then rm -rf $(BUILD); fi

help:  ## list the goals
	sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile | expand -t 14

configure: packages
	$(call configure,$(BUILD))

packages:
	third_party/install-packages $(PACKAGES) || \
	  { test $$? = 1 && echo "Going on: CMake fetches the libraries that it cannot find." >&2; }
