#!/bin/sh
# Git runs this for git@HOST:PATH, with HOST:PATH as $2. The gateway carries HTTP only, and forges
# serve the same repository both ways.
path=${2#*:}
exec git remote-https "$1" "https://${2%%:*}/${path#/}"
