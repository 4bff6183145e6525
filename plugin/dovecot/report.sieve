# Hands genremilter the IMAP events that it can use. The daemon decides what each one means.
require ["imapsieve", "environment", "variables", "imap4flags", "regex", "special-use",
         "vnd.dovecot.environment", "vnd.dovecot.execute", "vnd.dovecot.imapsieve"];

set "cause" "${env.imap.cause}";
set "folder" "${env.imap.mailbox}";

# Setting a flag and clearing it look alike, until hasflag is asked.
if string "${cause}" "FLAG" {
    set "changed" "${env.imap.changedflags}";
    if allof (hasflag "changed" "$Junk", hasflag "$Junk") { addflag "said" "$Junk"; }
    if allof (hasflag "changed" "$NotJunk", hasflag "$NotJunk") { addflag "said" "$NotJunk"; }
    if allof (hasflag "changed" "\\Answered", hasflag "\\Answered") { addflag "said" "\\Answered"; }
    if allof (hasflag "changed" "\\Flagged", hasflag "\\Flagged") { addflag "said" "\\Flagged"; }
    if allof (hasflag "changed" "\\Deleted", hasflag "\\Deleted") { set "deleted" "\\Deleted"; }

    # Reading mail ends here, with no folder looked up and no program run.
    if string "${said}${deleted}" "" { stop; }
}

# A folder is known by its SPECIAL-USE, or by its name or its parent's.
set "junk" "^(INBOX[./])?(${env.vnd.dovecot.config.genremilter_junk})([./].*)?$";
set "trash" "^(INBOX[./])?(${env.vnd.dovecot.config.genremilter_trash})([./].*)?$";
set "outgoing" "^(INBOX[./])?(${env.vnd.dovecot.config.genremilter_outgoing})([./].*)?$";

if string "${folder}" "INBOX" {
    set "use" "";
} elsif anyof (string :regex "${folder}" "${junk}", specialuse_exists "${folder}" "\\Junk") {
    set "use" "\\Junk";
} elsif anyof (string :regex "${folder}" "${trash}", specialuse_exists "${folder}" "\\Trash") {
    set "use" "\\Trash";
} elsif anyof (string :regex "${folder}" "${outgoing}", specialuse_exists "${folder}" "\\Sent",
               specialuse_exists "${folder}" "\\Drafts") {
    stop;
} elsif anyof (specialuse_exists "${folder}" "\\Archive", specialuse_exists "${folder}" "\\All") {
    set "use" "\\Archive";
}

# A MOVE is reported as a COPY. An APPEND has no origin, though it claims one.
if allof (string "${cause}" "COPY", environment :matches "vnd.dovecot.mailbox-from" "*") {
    set "origin" "${1}";
    if string "${origin}" "INBOX" {
        set "origin_use" "";
    } elsif anyof (string :regex "${origin}" "${junk}", specialuse_exists "${origin}" "\\Junk") {
        set "origin_use" "\\Junk";
    } elsif anyof (string :regex "${origin}" "${trash}", specialuse_exists "${origin}" "\\Trash") {
        set "origin_use" "\\Trash";
    } elsif anyof (string :regex "${origin}" "${outgoing}", specialuse_exists "${origin}" "\\Sent",
                   specialuse_exists "${origin}" "\\Drafts") {
        stop;
    }
}

if header :regex "X-Genremilter-Id" "^[0-9a-f]{1,64}$" { set "scan_id" "${0}"; }
set "spool" "${env.vnd.dovecot.config.genremilter_spool}";

if allof (string "${said}" "", anyof (string "${cause}" "FLAG", string "${use}" "\\Trash")) {
    # Throwing mail away only ends its silence, and for that its id is enough.
    if not string "${scan_id}" "" {
        execute "genremilter-spool" ["${spool}", "${env.imap.user}", "${cause}",
            "${folder}", "${use}", "${origin}", "${origin_use}", "${deleted}", "${scan_id}"];
    }
} elsif anyof (not string "${said}${origin_use}" "", string "${use}" "\\Junk",
               allof (string "${cause}" "APPEND", not string "${scan_id}" "")) {
    execute :pipe "genremilter-spool" ["${spool}", "${env.imap.user}", "${cause}",
        "${folder}", "${use}", "${origin}", "${origin_use}", "${said} ${deleted}", ""];
}
