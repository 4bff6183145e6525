"""What a user does to a message in their mail client."""

from rig.product import wait_for


class Mailbox:
    """One user's one message, which the methods follow from folder to folder."""

    def __init__(self, client, folder):
        self.client = client
        self.select(folder)

    def select(self, folder):
        wait_for(lambda: self.client.select_folder(folder)[b"EXISTS"])
        self.uid = self.client.search()[-1]

    def raw(self):
        return self.client.fetch([self.uid], ["BODY.PEEK[]"])[self.uid][b"BODY[]"]

    def do(self, step):
        verb, _, what = step.partition(" ")
        if verb == "set":
            self.client.add_flags([self.uid], what.split())
        elif verb == "clear":
            self.client.remove_flags([self.uid], [what])
        elif verb == "move":
            self.client.move([self.uid], what)
            self.select(what)
        elif verb == "append":
            self.client.append(what, self.raw())
            self.do("expunge")
            self.select(what)
        else:
            self.client.delete_messages([self.uid])
            self.client.expunge()
