# What the cases edit files with. In their arguments, \n is a line break and \t a tab.
set -e
shopt -u patsub_replacement 2>/dev/null || true

put() { mkdir -p "$(dirname "$1")" && printf '%b\n' "$2" > "$1"; }
append() { printf '%b\n' "$2" >> "$1"; }
prepend() { put "$1" "$2\n$(sed 's/\\/\\\\/g' "$1")"; }
move() { mkdir -p "$(dirname "$2")" && mv "$1" "$2"; }
# cut_lines FILE FIRST LAST: from the line that matches one pattern to the next that matches the other.
cut_lines() { grep -q -- "$2" "$1" && sed -i "/$2/,/$3/d" "$1"; }

# sub FILE OLD NEW: replace each OLD, and fail if there is none.
sub() {
  local text old new
  text=$(<"$1")
  printf -v old '%b' "$2"
  printf -v new '%b' "$3"
  [[ $text == *"$old"* ]] || { echo "$1 lacks $2" >&2; return 1; }
  printf '%s\n' "${text//"$old"/$new}" > "$1"
}
