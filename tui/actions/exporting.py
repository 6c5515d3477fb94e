"""The key that writes the log, a program or a figure to a file, while the experiment goes on."""

import asyncio

from mwm.core.errors import UserError
from mwm.tui.actions.controller import Controller


class Exporting(Controller):
    """The file is made from the record on disk, as by `mwm-tui export`, on a thread of its own."""

    def export(self) -> None:
        """Ask for the file's name, and write what the screen shows now."""
        from mwm.tui.dialogs.export import Export, export_form

        scene = self.presenter.scene()
        feed = self.presenter.feed
        if scene is None or feed is None:
            return

        def flush_and_write(export: Export) -> None:
            feed.flush()
            export.write()

        async def write_and_tell(export: Export) -> None:
            try:
                await asyncio.to_thread(flush_and_write, export)
            except (UserError, OSError) as error:
                self.presenter.show_refusal(str(error))
            else:
                self.app.notify(f"Wrote {export.path}", markup=False)

        def begin(export: Export) -> None:
            self.app.run_worker(write_and_tell(export))

        self.app.push_screen(export_form(scene, begin))
