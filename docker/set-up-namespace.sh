#!/bin/sh
# Creates TEMPORAL_NAMESPACE at TEMPORAL_ADDRESS, and waits until it serves. Safe to repeat.
set -eu

# A new server opens its port before it serves, and takes some seconds to see a new namespace.
retry() {
  for _ in $(seq 60); do
    "$@" && return
    sleep 2
  done
  return 1
}

ensure_namespace() {
  temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 ||
    temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 30d
}

retry temporal operator cluster health
retry ensure_namespace
retry temporal workflow list --namespace "$TEMPORAL_NAMESPACE" --limit 1 >/dev/null
