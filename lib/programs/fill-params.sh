# shellcheck shell=bash disable=SC2154
# Replaces each {{schedule.NAME}} in the driver's arguments and variables. Bash reads this file, as
# BASH_ENV, before the image's entrypoint. It needs no other program and no zone data of the image.
#
# The builder puts two arrays before it. Each entry of spark_params is "NAME TYPE MONTHS DAYS HOURS".
# Each entry of spark_zone is "FROM OFFSET": a moment, and the zone's offset from then on, in seconds.

# Sets offset to the zone's offset at a moment. With "clock", the first argument is a reading of the
# zone's clocks, and a reading that they skip or repeat takes the offset from before the change.
spark_offset_at() {
  local entry from next
  offset=${spark_zone[0]#* }
  for entry in "${spark_zone[@]}"; do
    from=${entry% *} next=${entry#* }
    if [[ ${2:-} == clock ]]; then from=$((from + (next > offset ? next : offset))); fi
    if (($1 < from)); then break; fi
    offset=$next
  done
}

# Sets first to the days from 1970 to a month, which is counted from January of the year 0.
spark_first_day_of() {
  local year=$((($1 - 2) / 12)) month=$((($1 - 2) % 12))
  first=$((365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 - 719468))
}

# Sets spark_value for a due time, a type, months, days and hours.
spark_value_at() {
  local time=$1 type=$2 months=$3 days=$4 hours=$5 offset clock civil month day first last sign=+
  local -x TZ=UTC0
  spark_offset_at "$time"
  clock=$((time + offset))
  if ((months || days)); then
    printf -v civil '%(%Y%m%d)T' "$clock"
    month=$((12 * (civil / 10000) + civil / 100 % 100 - 1 + months))
    spark_first_day_of $((month + 1))
    last=$((first - 1))
    spark_first_day_of "$month"
    day=$((first + civil % 100 - 1))
    clock=$((((day < last ? day : last) + days) * 86400 + clock % 86400))
    spark_offset_at "$clock" clock
    time=$((clock - offset))
  fi
  if [[ $type == timestamp ]] || ((hours)); then
    time=$((time + hours * 3600))
    spark_offset_at "$time"
    clock=$((time + offset))
  fi
  if ((offset < 0)); then sign=- offset=$((-offset)); fi
  printf -v spark_value '%(%Y-%m-%dT%H:%M:%S)T%s%02d:%02d' \
    "$clock" $sign $((offset / 3600)) $((offset / 60 % 60))
  if [[ $type == date ]]; then spark_value=${spark_value%T*}; fi
}

# Fills in the variables, and sets spark_arguments.
spark_fill_params() {
  local spark_due spark_entry spark_marker spark_name spark_value
  printf -v spark_due '%(%s)T' -1
  if [[ ${SPARK_RUN_ID:-} =~ -([1-9][0-9]{7})$ ]]; then spark_due=$((BASH_REMATCH[1] * 60)); fi
  spark_arguments=("$@")
  for spark_entry in "${spark_params[@]}"; do
    spark_marker="{{schedule.${spark_entry%% *}}}"
    # shellcheck disable=SC2086
    spark_value_at $((spark_due / 60 * 60)) ${spark_entry#* }
    spark_arguments=("${spark_arguments[@]//"$spark_marker"/$spark_value}")
    for spark_name in $(compgen -e); do
      if [[ ${!spark_name:-} != *"$spark_marker"* ]]; then continue; fi
      export "$spark_name=${!spark_name//"$spark_marker"/$spark_value}"
    done
  done
}

spark_fill_params "$@"
set -- "${spark_arguments[@]}"
