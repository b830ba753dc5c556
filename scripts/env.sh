# After `make build`, `. scripts/env.sh` gives a shell in which rclpy, our messages and
# `proximity-monitor` work. bash and zsh may source it from anywhere, sh from the checkout's root.

if [ -n "${BASH_VERSION:-}" ]; then
  _pm_env="$(dirname -- "$BASH_SOURCE")/../.dev/env.sh"
elif [ -n "${ZSH_VERSION:-}" ]; then
  _pm_env="$(dirname -- "$0")/../.dev/env.sh"
else
  _pm_env=./.dev/env.sh
fi

if [ -f "$_pm_env" ]; then
  . "$_pm_env"
  unset _pm_env
else
  echo "$_pm_env is missing: run 'make build' in the checkout first." >&2
  unset _pm_env
  return 1
fi
