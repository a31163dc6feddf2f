# shellcheck shell=bash
# The list and search tools. They run without approval, so nothing here may run what a repository
# has configured. Arguments: ACTION PATH PREFIX GLOB GLOB_AS_REGEX [SEARCH OPTION...]
action=$1 path=$2 prefix=$3 glob=$4 glob_regex=$5
shift 5

plain_git() {
  GIT_NO_LAZY_FETCH=1 git -c core.fsmonitor=false -c protocol.allow=never "$@" 2>/dev/null
}

files() {
  plain_git check-ignore -q .
  # 1 is a folder of a repository that is not ignored itself.
  if (($? == 1)); then
    plain_git ls-files -z --cached --others --exclude-standard
  else
    find . -mindepth 1 \( -name .git -o -name node_modules \) -prune -o -type f -printf '%P\0' 2>/dev/null
  fi | grep -azE -e "$glob_regex" | sort -zu
}

matches() {
  if command -v rg >/dev/null; then
    rg --no-config --engine auto --no-messages --hidden --no-heading -Hn ${glob:+--glob "$glob"} --glob '!.git' "$@"
  else
    files | xargs -0r grep -rsIHnP -D skip --exclude-dir=.git "$@" --
  fi
}

shorten() {
  head -n 5000 | cut -b 1-500
}

add_prefix() {
  local LC_ALL=C line
  while IFS= read -r line; do
    [[ $line == -- ]] && echo -- || printf '%s%s\n' "$prefix" "$line"
  done
}

[[ -e $path ]] || { echo 'There is no such file or folder.'; exit 1; }
if [[ $action == search ]]; then
  # A bad pattern is told once, and as a failure.
  grep -P "$@" </dev/null
  (($? < 2)) || exit 1
  [[ -d $path ]] || { grep -InP -D skip "$@" -- "$path" | shorten; exit; }
fi
[[ -d $path ]] || { echo 'It is not a folder.'; exit 1; }
cd -- "$path" || exit
case $action in
  list) ls -Ap --quoting-style=c-maybe ;;
  find) files | tr '\0' '\n' | shorten | add_prefix ;;
  search) matches "$@" | shorten | add_prefix ;;
esac
