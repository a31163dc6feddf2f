# shellcheck shell=sh
# The last step before an agent's program. The steps before it ran only the system's programs.
# A package runs on the system's Node.js, since the project's own may be too old for it.
case $1 in
    /opt/berth/packages/*)
        read -r line <"$1"
        case $line in '#!'*'env node') set -- "$(command -v node)" "$@" ;; esac
        ;;
esac
PATH=$BERTH_TOOL_PATH:$PATH
exec "$@"
