dnl Include this file in sendmail.mc, after any other filters and before the MAILER lines.
dnl docs/sendmail.md explains it.
dnl
dnl With no F= flag, Sendmail delivers mail unfiltered while genremilter is down. The T= timeouts give
dnl up on a stuck filter before the sending server gives up on Sendmail.
ifdef(`GENREMILTER_SOCKET', `', `define(`GENREMILTER_SOCKET', `inet:11340@127.0.0.1')')dnl
INPUT_MAIL_FILTER(`genremilter', `S='GENREMILTER_SOCKET`, T=C:10s;S:15s;R:15s;E:30s')dnl
