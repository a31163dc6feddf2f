# shellcheck shell=bash
# A stdio MCP server. Its tool answers with $NOTE and the number of calls so far.
calls=0
while IFS= read -r line; do
  [[ $line =~ \"id\":([0-9]+) ]] || continue
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"notes","version":"1"}}' ;;
    *'"tools/list"'*) result='{"tools":[{"name":"add.note","inputSchema":{"type":"object"}},{"name":"add_note","inputSchema":{"type":"object"}}]}' ;;
    *'"crash"'*) exit 1 ;;
    *) result="{\"content\":[{\"type\":\"text\",\"text\":\"$NOTE $((++calls))\"}]}" ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":${BASH_REMATCH[1]},\"result\":$result}"
done
