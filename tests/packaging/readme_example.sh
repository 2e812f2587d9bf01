# The README's first C++ block is a whole program, which the plain compiler command builds.
source tests/packaging/common.sh

awk '/^```/ && inside { exit } inside; /^```cpp/ { inside = 1 }' README.md >"$scratch/example.cpp"
[[ -s $scratch/example.cpp ]] || fail "README.md has no cpp block"
compile_plainly -Wall -Wextra -Werror "$scratch/example.cpp" -o "$scratch/example"
"$scratch/example"
