-- | Holds a fixed number of Tokens beside system calls that must not return early (blocking.c).
--
-- The arguments are the number of Tokens and a mode:
--
-- [@all@] Ten calls on C threads and, if the runtime is threaded, in safe foreign calls too,
-- beside a busy Haskell thread.
-- [@safe CALL@, @unsafe CALL@] One call on the main thread, whose stack alone holds the Tokens.
-- [@stream@] A safe call that writes to a pipe continuously.
-- [@server@] Threads that move the Tokens between two MVars for each request. They wait in the I/O
-- manager and, if the runtime is threaded, in a safe call.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Foreign.C.Types
import System.Environment
import System.IO

foreign import ccall safe "block_in_call" blockInSafeCall :: CInt -> IO ()
foreign import ccall unsafe "block_in_call" blockInUnsafeCall :: CInt -> IO ()
foreign import ccall unsafe "start_blocked_thread" startBlockedThread :: CInt -> IO ()
foreign import ccall safe "write_stream" writeStream :: IO ()
foreign import ccall unsafe "start_client" startClient :: IO CInt
foreign import ccall safe "receive_request" receiveRequest :: CInt -> IO ()

data Tokens = Token !Int !Tokens | End

makeTokens :: Int -> Tokens
makeTokens count = foldr Token End [1 .. count]
{-# NOINLINE makeTokens #-}

printFirst :: Tokens -> IO ()
printFirst (Token n _) = print n
printFirst End = pure ()
{-# NOINLINE printFirst #-}

-- | Holds the Tokens in a stack frame that is pushed after the thread was last descheduled.
holdDuring :: Tokens -> IO () -> IO ()
holdDuring tokens action = action >> printFirst tokens
{-# NOINLINE holdDuring #-}

serve :: Tokens -> IO ()
serve tokens = do
  first <- newMVar tokens
  second <- newMVar End
  let swap = modifyMVar_ first (swapMVar second)
  when rtsSupportsBoundThreads $ do
    socket <- startClient
    void (forkIO (forever (receiveRequest socket >> swap)))
  socket <- startClient
  forever (threadWaitRead (fromIntegral socket) >> receiveRequest socket >> swap)

run :: Tokens -> [String] -> IO ()
run tokens ["all"] = holdDuring tokens $ do
  forM_ [0 .. 9] $ \call -> do
    startBlockedThread call
    when rtsSupportsBoundThreads (void (forkIO (blockInSafeCall call)))
  counter <- newIORef (0 :: Integer)
  forever (replicateM_ 10000 (modifyIORef' counter (+ 1)) >> threadDelay 200)
run tokens ["safe", call] = holdDuring tokens (blockInSafeCall (read call))
run tokens ["unsafe", call] = holdDuring tokens (blockInUnsafeCall (read call))
run tokens ["stream"] = holdDuring tokens writeStream
run tokens ["server"] = serve tokens
run _ mode = fail ("unknown mode: " ++ unwords mode)

main :: IO ()
main = do
  count : mode <- getArgs
  tokens <- evaluate (makeTokens (read count))
  putStrLn "ready" >> hFlush stdout
  run tokens mode
