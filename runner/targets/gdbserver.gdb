# The server has to be told each program that the debugger loads.
python
def wavetest_tell_server(event=None):
    import re

    if event is None or event.new_objfile.filename == gdb.current_progspace().filename:
        files = gdb.execute("info files", to_string=True)
        found = re.search(r"^Local exec file:\n\t`(.*)',\s+file type", files, re.MULTILINE)
        if found:
            gdb.execute("set remote exec-file " + found.group(1))

gdb.events.new_objfile.connect(wavetest_tell_server)
end

# This command loads no symbols, so it raises no event.
define hookpost-exec-file
  python wavetest_tell_server()
end
