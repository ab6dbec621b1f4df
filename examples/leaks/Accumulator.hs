-- | Leak: a lazy accumulator in an IORef. Each request wraps the total in one more thunk.
-- The cure is modifyIORef'.
module Main (main) where

import Data.IORef
import Service

data Stats = Stats {requests :: !Int, bytesSent :: !Int}

record :: Request -> Stats -> Stats
record request (Stats count sent) = Stats (count + 1) (sent + request `mod` 1500)

main :: IO ()
main = do
  stats <- newIORef (Stats 0 0)
  serve
    (\request -> modifyIORef stats (record request)) -- the leak
    (readIORef stats >>= \total -> print (requests total, bytesSent total))
