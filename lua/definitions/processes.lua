---@meta
-- For editors and the type checker: other programs, with limits and confinement. src/process/run.h has the rules.

---@alias lunawarp.Protection "landlock"|"new-landlock"|"seccomp"|"own-user"|"mounts"

---@class lunawarp.Confinement
---@field readable? string[] files and folders; the CUDA toolkit must be listed
---@field scratch? string the one writable folder; by default a fresh one that is removed afterwards
---@field scratch_limit? integer bytes
---@field file_limit? integer bytes
---@field process_limit? integer processes and threads
---@field shared_memory? boolean
---@field accept_shortfall? boolean
---@field without? lunawarp.Protection[] for tests; always a shortfall

---@class lunawarp.ProcessRequest
---@field [integer] string|number the program's path, then its arguments
---@field environment? table<string, string|number>
---@field folder? string
---@field name? string for messages
---@field input? string
---@field inherit_stdio? boolean
---@field terminal? integer with that, the descriptor that it prints to
---@field own_session? boolean even with that, Ctrl-C does not reach it
---@field channel? boolean gives the child a socket to us, as descriptor 3
---@field time_limit? number seconds
---@field output_limit? integer bytes
---@field processor_limit? number whole seconds that any one of its processes may compute
---@field memory_limit? integer bytes
---@field confine? lunawarp.Confinement

---@class lunawarp.ProcessResult
---@field exit_code? integer
---@field signal? integer
---@field stdout string
---@field stderr string
---@field limit? "time"|"output"|"memory"|"file"|"scratch"|"processes" the one that stopped it
---@field message? string names that limit

---Closing or collecting it kills the child.
---@class lunawarp.Process
---@field send fun(self: lunawarp.Process, bytes: string): boolean
---@field receive fun(self: lunawarp.Process, seconds?: number): string?, "closed"|"timeout"|nil
---@field kill fun(self: lunawarp.Process, signal?: integer)
---@field interrupt fun(self: lunawarp.Process) Ctrl-C for it and its group; only with `own_session`
---@field finish fun(self: lunawarp.Process): lunawarp.ProcessResult closes the channel, and waits

---@class lunawarp.Protections
---@field landlock integer|false its version
---@field seccomp boolean
---@field own_user boolean
---@field mounts boolean
---@field nested boolean
---@field shortfalls string[]

---@class lunawarp.native
---@field run fun(request: lunawarp.ProcessRequest): lunawarp.ProcessResult
---@field start fun(request: lunawarp.ProcessRequest): lunawarp.Process
---@field wait_any fun(children: lunawarp.Process[], seconds: number, ...: integer) until a child or descriptor has news
---@field open_terminal fun(columns: integer): integer, integer the descriptors to read, and to print to
---@field read_waiting fun(descriptor: integer): string? empty if nothing waits, and nil at its end
---@field count_cores fun(): integer those that this process may run on
---@field lower_priority fun()
---@field receive_from_parent fun(): string? in a child with a channel; waits, and gives nil once the parent has hung up
---@field send_to_parent fun(bytes: string)
---@field protections fun(without?: lunawarp.Protection[]): lunawarp.Protections

---From native.converse: questions to a child lunawarp, which uses our device meanwhile.
---@class lunawarp.Conversation
---@field ask fun(self: lunawarp.Conversation, child: lunawarp.Process, question: string): string? nil if it ended
---@field finish fun(self: lunawarp.Conversation)
