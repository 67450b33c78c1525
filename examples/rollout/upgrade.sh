#!/bin/sh
# A stand-in for a real upgrade: a runtime's version is a file under ./hosts.
# It fails on a runtime for which there is a file hosts/RUNTIME.full.
set -eu
mkdir -p hosts
host="hosts/$DRYDOCK_RUNTIME"

# After a crash this may run twice, so it looks before it acts.
if [ -f "$host" ] && [ "$(cat "$host")" = "$DRYDOCK_PARAM_VERSION" ]; then
	echo "already on $DRYDOCK_PARAM_VERSION"
	exit 0
fi

echo "upgrading $DRYDOCK_LABEL_NAME in $DRYDOCK_LABEL_REGION"
sleep 2
if [ -e "$host.full" ]; then
	echo "no space left on /var/lib/postgresql" >&2
	exit 1
fi
echo "$DRYDOCK_PARAM_VERSION" >"$host"
echo "now on $DRYDOCK_PARAM_VERSION"
