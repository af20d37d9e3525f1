# Sourced by the project's scripts: moves to the project's root, and installs what they need.

cd "$(dirname "${BASH_SOURCE[0]}")/../.."

build_packages=(build-essential cmake pkg-config protobuf-c-compiler libprotobuf-c-dev libopenblas-dev libjansson-dev)

# Installs those of the given Debian packages that are missing.
install_packages() {
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Makes a Python environment in the folder $1, with what the requirements file $2 lists.
install_python() {
    cmp -s "$2" "$1/requirements.txt" && return 0
    install_packages python3 python3-venv
    /usr/bin/python3 -m venv "$1"
    "$1/bin/pip" install -q -r "$2"
    cp "$2" "$1/requirements.txt"
}

# Puts ONNX's test cases in build/check/cases, after install_python has made build/check/python. The installed onnx
# generates its cases, and an older one, which is unpacked and never imported, holds its own as files.
install_onnx_cases() {
    local folder=build/check/cases python=build/check/python/bin/python
    local wanted=(tests/requirements.txt tests/conformance/older-requirements.txt tests/conformance/write_cases.py)
    cat "${wanted[@]}" | cmp -s - $folder/complete && return 0
    rm -rf $folder
    $python -m pip install -q --no-deps --no-compile --target $folder/package -r tests/conformance/older-requirements.txt
    mv $folder/package/onnx/backend/test/data $folder/older
    rm -r $folder/package
    $python tests/conformance/write_cases.py $folder/newest
    cat "${wanted[@]}" >$folder/complete
}

# Configures in the folder $1 and builds the targets that $2 lists; further arguments go to CMake.
build_targets() {
    local targets
    read -ra targets <<<"$2"
    cmake -B "$1" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF "${@:3}"
    cmake --build "$1" --parallel "$(nproc)" --target "${targets[@]}"
}

# The same for every target.
build_in() {
    build_targets "$1" all "${@:2}"
}

# Lists the source files whose names match the pattern $1.
sources() {
    find spec graph kernels runtime tools bench tests -type f -name "$1" | sort
}
