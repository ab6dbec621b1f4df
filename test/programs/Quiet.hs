-- | A program at rest, with something for each kind of root.
--
-- It answers each line with "ok", having first done a major collection for "gc", or taken about
-- 40 MB more for "grow". The line "fail" makes it exit with status 7.
module Main (main, kept, dropped) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString.Char8 as B
import qualified Data.ByteString.Internal as B (create)
import Foreign hiding (void)
import System.Exit
import System.IO
import System.Mem

data Order = Order !Int String

data Deep = Deep !Int | Shallow

kept, dropped :: [Int]
kept = map (* 1000) [1 .. 3]
dropped = map (* 2000) [1 .. 3]
{-# NOINLINE kept #-}
{-# NOINLINE dropped #-}

depthOf :: Deep -> Int
depthOf (Deep n) = n
depthOf Shallow = 0
{-# NOINLINE depthOf #-}

deep :: Int -> Deep
deep n = if n > 0 then Deep n else Shallow
{-# NOINLINE deep #-}

-- | Waits at the bottom of a stack of many chunks, each frame of which alone holds a value.
descend :: IO () -> Int -> IO Int
descend wait 0 = 0 <$ wait
descend wait n = do
  value <- evaluate (deep n)
  below <- descend wait (n - 1)
  pure $! below + depthOf value

announce :: String -> a -> IO (StablePtr a)
announce name value = do
  pointer <- newStablePtr =<< evaluate value
  pointer <$ putStrLn (name ++ " sp:" ++ show (castStablePtrToPtr pointer `minusPtr` nullPtr))

runCommand :: String -> IO ()
runCommand "gc" = performMajorGC
runCommand "grow" = B.create size (\start -> fillBytes start 1 size) >>= void . newStablePtr
  where
    size = 40000000
runCommand "fail" = exitWith (ExitFailure 7)
runCommand _ = pure ()

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  count <- evaluate (length kept + sum dropped `mod` 2)
  orders <- forM [1 .. count] $ \i -> evaluate (Order i (show i)) <* evaluate (length (show i))
  _ <- evaluate (sum [length name | Order _ name <- orders])
  _ <- announce "orders" orders
  _ <- announce "bytes" (B.pack (show (sum kept)))

  gate <- newEmptyMVar
  parked <- newEmptyMVar
  diver <- forkIO (descend (putMVar parked () >> takeMVar gate) 20000 >>= print)
  takeMVar parked
  putStrLn ("diver thread:" ++ last (words (show diver)))
  _ <- announce "gate" gate
  announce "freed" (Just count) >>= freeStablePtr

  performMajorGC
  putStrLn "ready"
  let serve = isEOF >>= \done -> unless done (getLine >>= runCommand >> putStrLn "ok" >> serve)
  serve
  print (length kept)
