---@meta
-- For editors and the type checker: zip archives, and files that io.open cannot give.

---Entries count from 1, up to its length.
---@class lunawarp.Zip
---@field entry fun(self: lunawarp.Zip, position: integer): string, number, boolean name, claimed size, is a link
---@field read fun(self: lunawarp.Zip, position: integer, most_bytes: integer): string?, string?

---Takes the place of the file at its path on `commit`. Closing it before that drops it.
---@class lunawarp.Replacement
---@field write fun(self: lunawarp.Replacement, bytes: string)
---@field commit fun(self: lunawarp.Replacement)

---@class lunawarp.native
---@field read_file fun(path: string, most_bytes: integer): string?, string?
---@field decode_text fun(bytes: string): string, string as UTF-8, and the encoding; see src/base/encoding.h
---@field encode_text fun(text: string, encoding: string): string? nil if that lacks one of the characters
---@field replace_file fun(path: string, bytes: string) all or nothing
---@field begin_file fun(path: string): lunawarp.Replacement
---@field append_file fun(file: file*, path: string, bytes: string) all or nothing
---@field open_zip fun(path: string): lunawarp.Zip?, string?
---@field decode_zip fun(bytes: string): lunawarp.Zip?, string?
---@field write_zip fun(path: string, files: { name: string, contents: string, is_executable: boolean? }[])
---@field open_locked fun(path: string, is_private: boolean?): file*?
---@field changed_at fun(path: string): integer? in nanoseconds, where lfs has only seconds
---@field set_mode fun(path: string, octal: string)
---@field sync_file fun(file: file*): boolean?, string?
---@field truncate_file fun(file: file*, length: integer): boolean?, string?
