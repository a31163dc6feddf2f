# Serves the agent's tools inside the container, one request at a time.
#
# A request is NUL-terminated fields: a mark, the number of words, and the words, of which the first
# names a function below. The reply is that function's output, the mark and a three-digit status.
# The end of a job is a line on standard error. Words are only ever used as quoted values.

exec 3>&2 2>/dev/null
readonly MISSING=100

require_file() {
  [[ -f $1 ]] && return
  [[ -e $1 ]] || return $MISSING
  if [[ -d $1 ]]; then echo 'It is a folder.'; else echo 'It is not a regular file.'; fi
  return 1
}

# PATH OFFSET COUNT. Without blocking, in case it has become a FIFO since the check.
do_read() {
  require_file "$1" || return
  dd if="$1" bs=64K skip="$2" count="$3" iflag=nonblock,skip_bytes,count_bytes,fullblock status=none
}

# PATH LINE COLUMN COUNT
do_lines() {
  do_read "$1" 0 0 || return
  dd if="$1" bs=64K iflag=nonblock status=none 2>/dev/null |
    timeout 20 tail -n "+$2" 2>/dev/null | tail -c "+$3" 2>/dev/null | head -c "$4"
  ((PIPESTATUS[1] != 124)) || { echo 'The file is too large to find that line.'; return 1; }
}

do_size() {
  require_file "$1" && stat -L --printf %s -- "$1"
}

do_resolve() {
  realpath -mz -- "$1"
}

# PATH SIZE, then the bytes. They are all taken first, so a failure leaves none in the input.
do_write() {
  local staged=/tmp/.berth-$mark status
  head -c "$2" | { cat >"$staged" || { cat >/dev/null; false; }; } && put "$staged" "$1" "$2"
  status=$?
  rm -f -- "$staged" "${1%/*}/.berth-$mark"
  return $status
}

# A rename keeps the old file whole if the disk fills up or the container is killed. It would part
# a file from its hard links or its owner, so those are written in place.
put() {
  local folder=${2%/*}/
  local beside=$folder.berth-$mark
  (($(wc -c <"$1") == $3)) || return
  if [[ ! -e $2 ]]; then
    mkdir -p -- "$folder" && cat -- "$1" >"$beside" && mv -fT -- "$beside" "$2"
  elif [[ -w $2 && -O $2 && -w $folder && $(stat -c %h -- "$2") == 1 ]]; then
    cat -- "$1" >"$beside" && chmod --reference="$2" -- "$beside" && mv -fT -- "$beside" "$2"
  else
    require_file "$2" && cat -- "$1" >"$2"
  fi
}

do_remove() {
  rm -f -- "$1"
}

# ID OUTPUT CAP FOLDER COMMAND...
do_run() {
  mkdir -p -- "${2%/*}" && : >"$2" || return
  # What a command leaves running may hold its output open, so the wait for that is short.
  (
    { run_command "$1" "${@:4}" | keep_output "$3" >>"$2"; } 4>&1 |
      { read -r code; read -r -t 1; echo "ended $1 ${code:-137}" >&3; }
  ) </dev/null &>/dev/null &
  disown
}

# In a process group of its own, so that its `kill 0` ends nothing else.
run_command() {
  set -m
  { cd -- "$2" && BERTH_JOB=$1 exec "${@:3}"; } 2>&1 3>&- 4>&- &
  # Without job control, `wait` does not return when the command is merely stopped.
  set +m
  wait $!
  echo $? >&4
}

keep_output() {
  stdbuf -o0 head -c "$1"
  if IFS= read -r -d '' -n 1; then
    printf '\n[Output beyond %s bytes was dropped, except for its end.]\n' "$1"
    tail -c 65536
  fi
}

# PATTERN of job ids. A job's processes carry its id in their environment, or descend from or share a
# group with one that does. They are all stopped first, so that none can fork out of reach.
do_kill() {
  local -A doomed=() groups=()
  local path pid fields parent group found=1
  while ((found)); do
    found=0
    for path in $(grep -lsxz -e "BERTH_JOB=$1" /proc/[0-9]*/environ); do
      doom "${path//[^0-9]/}"
    done
    for path in /proc/[0-9]*/stat; do
      pid=${path//[^0-9]/} fields=
      IFS= read -r -d '' fields <"$path"
      read -r _ parent group _ <<<"${fields##*) }"
      [[ $group ]] || continue
      [[ ${doomed[$pid]}${doomed[$parent]}${groups[$group]} ]] || continue
      [[ ${groups[$group]} ]] || { groups[$group]=1 found=1; }
      doom "$pid"
    done
  done
  ((${#doomed[@]} == 0)) || kill -KILL "${!doomed[@]}"
  return 0
} 2>/dev/null

doom() {
  [[ ${doomed[$1]} ]] || { doomed[$1]=1 found=1; kill -STOP "$1"; }
}

field() {
  local LC_ALL=C
  IFS= read -r -d '' "$1"
}

while field mark && field count; do
  words=()
  while ((count-- > 0)) && field word; do words+=("$word"); done
  "do_${words[0]}" "${words[@]:1}" 2>&1
  printf '%s%03d' "$mark" $?
done
