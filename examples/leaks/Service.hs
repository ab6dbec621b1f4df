-- | What the leak examples share: a stand-in for a server's loop. heapvis needs none of it.
--
-- > PROGRAM      handles a burst of requests, and then a steady trickle for ten minutes
-- > PROGRAM N    handles N requests, and then waits for the end of its input
module Service (Request, serve) where

import Control.Concurrent (threadDelay)
import Control.Exception (evaluate)
import Control.Monad (void, when)
import Foreign.C.Types (CInt (..), CLong (..))
import System.Environment (getArgs)
import System.IO (hFlush, stdout)

-- | Requests are numbered from 1.
type Request = Int

foreign import ccall "getpid" getpid :: IO CInt

foreign import ccall "prctl" prctl :: CInt -> CLong -> IO CInt

-- | Runs a handler on each request, and at last an action that reports on them.
serve :: (Request -> IO ()) -> IO () -> IO ()
serve handle finish = do
  arguments <- getArgs
  case arguments of
    [count] -> do
      each 1 (read count) handle
      announce
      getContents >>= void . evaluate . length
    _ -> do
      each 1 burst handle
      announce
      each (burst + 1) (burst + 60000) (\request -> handle request >> threadDelay 10000)
  finish
  where
    burst = 100000
{-# NOINLINE serve #-}

each :: Request -> Request -> (Request -> IO ()) -> IO ()
each first final handle = when (first <= final) (handle first >> each (first + 1) final handle)

-- | Where Yama lets only a parent read a process, as on Ubuntu, this lets the user's others do so.
announce :: IO ()
announce = do
  _ <- prctl setPtracer anyProcess
  getpid >>= \pid -> putStr ("pid " ++ show pid ++ "\nready\n")
  hFlush stdout
  where
    setPtracer = 0x59616d61
    anyProcess = -1
