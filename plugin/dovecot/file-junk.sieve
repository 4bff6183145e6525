# Files the mail that genremilter flagged into Junk, before the user's own rules run.
require ["fileinto", "mailbox", "special-use"];

if header :is "X-Spam-Flag" "YES" {
    fileinto :specialuse "\\Junk" :create "Junk";
    stop;
}
