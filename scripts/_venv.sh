# Sourced by scripts/router, scripts/test and .ci/run, which set $root to the repository.

venv=$root/.venv
export ROUTER_CACHE="${ROUTER_CACHE:-$root/cache}"

# ensure_venv base|dev: install the project in .venv unless it is there and current.
ensure_venv() {
    if is_installed "$1"; then
        return
    fi
    # The subshell holds the lock, and keeps the install off the real command's stdin and stdout.
    (
        if command -v flock >/dev/null; then
            flock 9 || true # some network file systems have no locks
        fi
        if ! is_installed "$1"; then
            install_project "$1"
        fi
    ) 9<"$root/scripts/_venv.sh" </dev/null >&2
}

# The path counts too: an editable install keeps pointing at the folder it was made in.
fingerprint() {
    printf '%s\n' "$root"
    cat "$root/pyproject.toml"
}

is_installed() {
    [ -x "$venv/bin/python" ] && fingerprint | cmp -s - "$venv/.installed-$1"
}

find_python() {
    for candidate in python3 python python3.14 python3.13 python3.12 python3.11; do
        # The base interpreter, because the one on PATH may belong to the .venv about to be replaced.
        if "$candidate" -c 'import sys; assert sys.version_info >= (3, 11); print(sys._base_executable)' 2>/dev/null
        then
            return
        fi
    done
    echo "router needs Python 3.11 or later, and none is on PATH." >&2
    return 1
}

# False after an interrupted install (pip trusts half-written packages), a move, or the loss of its Python.
is_reusable() {
    [ ! -e "$venv/.installing" ] &&
        "$venv/bin/python" -m pip --version >/dev/null 2>&1 &&
        { [ ! -e "$venv/.installed-base" ] || [ "$(head -n 1 "$venv/.installed-base")" = "$root" ]; }
}

# Turn pip's output into one line for each stage, with a dot for each package.
show_progress() {
    printf 'Fetching packages '
    while IFS= read -r line; do
        case $line in
            Collecting*) printf . ;;
            'Installing collected'*) printf '\nUnpacking them, which may take a minute.' ;;
        esac
    done
    echo
}

# Leave .venv with a working pip, and marked as half installed until `finish_install`.
begin_install() {
    if ! is_reusable; then
        python=$(find_python)
        if ! "$python" -m venv --clear "$venv"; then
            echo "Could not create $venv. On Debian and Ubuntu, install python3-venv."
            exit 1
        fi
    fi
    fingerprint >"$venv/.installing"
}

# finish_install base|dev
finish_install() {
    cp "$venv/.installing" "$venv/.installed-base"
    mv "$venv/.installing" "$venv/.installed-$1"
}

install_project() {
    level=$1
    target='.[excel,server]'
    [ "$level" = base ] || target=".[$level]"
    cd "$root"
    echo "Installing router and its dependencies in $venv. Later runs skip this."

    begin_install
    log=$venv/install.log
    rm -f "$venv/.pip-succeeded" # a pipeline's status is that of its last command, so pip leaves a mark
    {
        "$venv/bin/python" -u -m pip install --disable-pip-version-check --editable "$target" 2>&1 &&
            : >"$venv/.pip-succeeded"
    } | tee "$log" | show_progress
    if [ ! -e "$venv/.pip-succeeded" ]; then
        cat "$log"
        echo "The install failed; pip's reason is above. The next run starts it again."
        exit 1
    fi
    finish_install "$level"
}
